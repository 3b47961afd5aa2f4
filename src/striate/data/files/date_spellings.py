"""Rewrites that bring other spellings of dates to those that strptime reads.

They run in order, whatever the case, through Python's re on shapes and through Arrow's RE2 on values.
"""

# As German, French, Spanish, Italian, Portuguese and Dutch write them after the day, where English does not.
_MONTHS = {
    "jan": "januar|jänner|jän|janvier|janv|enero|ene|gennaio|gen|janeiro|januari",
    "feb": "februar|février|févr?|febrero|febbraio|fevereiro|fev|februari",
    "mar": "märz|mär|mrz|mars|marzo|março|maart|mrt",
    "apr": "avril|avr|abril|abr|aprile",
    "may": "mai|mayo|maggio|mag|maio|mei",
    "jun": "juni|juin|junio|giugno|giu|junho",
    "jul": "juli|juillet|juil|julio|luglio|lug|julho",
    "aug": "août|agosto|ago|augustus",
    "sep": "septembre|septiembre|settembre|set|setembro",
    "oct": "oktober|okt|octobre|octubre|ottobre|ott|outubro|out",
    "nov": "novembre|noviembre|novembro",
    "dec": "dezember|dez|décembre|déc|diciembre|dic|dicembre|dezembro",
}
_ZONES = {
    "-10": "HST",
    "-09": "AKST",
    "-08": "PST|AKDT",
    "-07": "MST|PDT",
    "-06": "CST|MDT",
    "-05": "EST|CDT",
    "-04": "EDT",
    "-03": "BRT",
    "+00": "WET",
    "+01": "CET|MEZ|BST|WEST|WAT",
    "+02": "CEST|MESZ|EET|SAST",
    "+03": "EEST|MSK|EAT",
    "+08": "SGT|HKT|AWST",
    "+09": "JST|KST",
    "+09:30": "ACST",
    "+10": "AEST",
    "+10:30": "ACDT",
    "+11": "AEDT",
    "+12": "NZST",
    "+13": "NZDT",
}
_TIME = r"(:\d\d(?:\.\d+)?(?: ?[ap]m)?)"

REWRITES = (
    ("[\u00a0\u202f]", " "),
    (r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? +", ""),
    (r"(\d)(?:st|nd|rd|th|er)\b", r"\1"),
    (r" (?:of|de|at|um|à) ", " "),
    (r"\bsept\b", "sep"),
    *((rf"^(\d+\.?[-/ ])(?:{names})\.?([-/ ])", rf"\1{month}\2") for month, names in _MONTHS.items()),
    (r"^(\d{4})[年년] ?(\d+)[月월] ?(\d+)[日일]", r"\1-\2-\3"),
    (r"^(\d\d?)([a-z]{3})(\d\d)", r"\1-\2-\3"),  # SAS and Stata: 31JAN2024
    (r"^(\d+[-/][a-z]{3}[-/]\d+):", r"\1 "),  # SAS and web servers: 31/Jan/2024:14:05:09
    (r"^([a-z]{3}) +(\d+) (\d+:.*) (\d{4})$", r"\1 \2 \4 \3"),  # Unix: Jan 31 14:05:09 2024
    (r"^(\d+-[a-z]{3}-\d+ \d\d)\.(\d\d)\.(\d\d)", r"\1:\2:\3"),  # Oracle: 31-JAN-24 02.05.09.000000 PM
    (r"([ap])\. ?m\.", r"\1m"),
    (r"([-+]\d\d:?\d\d|\dZ) ?[(\[][a-z].*[)\]]$", r"\1"),  # +01:00[Europe/Paris]
    (r"(?:GMT|UTC) ?([-+])", r"\1"),
    *((rf"{_TIME} ?\{sign}(\d(?::\d\d)?)$", rf"\1 {sign}0\2") for sign in "+-"),
    *((rf"{_TIME} \(?(?:{names})\)?$", rf"\1 {offset}") for offset, names in _ZONES.items()),
    # These name no one offset, so the time stays as the clock showed it.
    (rf"{_TIME} (?:IST|AST|ADT|[ECMP]T|Uhr)$", r"\1"),
)
