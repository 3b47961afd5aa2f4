"""SmartStripes: which columns depend on which, in which rows, and which few stand in for the rest.

The verbs in `verbs.py` are short chains of the parts below, which an interactive program can use
directly. Nothing is changed in place, so an earlier value is an undo. Run them inside
`striate.data.verbs.running(options)` to use threads.

Buckets and active rows (`analysis.py`, `partition.py`, `edits.py`):

    analysis = Analysis.of(table)                     # default buckets; the one slow step
    analysis = analysis.edited([{"column": "age", "op": "split", "at": 30}])
    analysis = analysis.switched_off([rule, ...])     # replaces the earlier list; buckets stay
    analysis.edits, analysis.off                      # all that must be saved
    analysis.partition("age")                         # .rules, .cuts, .values(bucket), .deleted, .column
    analysis.bucket_sizes("age"), analysis.bin_weights("age"), analysis.rows.count
    flexi_edits(analysis, target)                     # `supervised.py`: FLEXI's cuts as edits

To keep only a rule's rows, switch off `Opposite(rule)` from `striate.counting.filtering`.

The Dependency View (`stripes.py`), in one pass over the codes:

    stripes = stripes_of(analysis, "age")             # or a Rule, or a list of Rules or subgroups
    stripes.buckets[j].rule, stripes.effects          # stripe j is bucket j, even if it is switched off
    stripes["job"].observed[j], stripes["job"].expected[j]

Selection (`stepwise.py`). A Stepwise remembers what it has counted, so keep it while the analysis lasts:

    stepwise = Stepwise.of(analysis, target=None)     # the target is a column of the table
    choice = Choice().pinning("age").banning("id")    # also .adding, .removing, .releasing
    choice = stepwise.add_best(choice)                # also .eliminate(choice), .run(choice, k)
    stepwise.candidates(choice), stepwise.steps(choice)   # the steps hold the curve of coverage

Distortions (`distortions.py`, which searches with `leads.py`, `suspects.py` and `verdict.py`):

    for distortion in distortions_of(analysis, target):
        distortion.with_changes(selected_before, selected_after)   # fills in `enter` and `leave`

`pairs.py` has `association_matrix(analysis)`, and `most_connected(analysis)`, a good first focus.

`striate.select(data, edits=analysis.edits, switch_off=analysis.off, ...)` repeats such an analysis, and so
do `striate.stripes` and `striate.associations`.
"""
