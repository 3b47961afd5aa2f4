"""Prints the JSON schema of all that passes between the page and Python, for protocol.js."""

import json
from typing import Any, get_type_hints

from pydantic import create_model
from pydantic.json_schema import GenerateJsonSchema

from striate.workbench.answers import Answer, Overview, Recording, Status
from striate.workbench.requests import Request
from striate.workbench.views import VIEWS


class UntitledFields(GenerateJsonSchema):
    """The generator would make a named type of every field that has a title."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


returned: dict[str, Any] = {name: get_type_hints(view)["return"] for name, view in VIEWS.items()}
Answers = create_model("Answers", __base__=Answer, __doc__="The answer to each query.", **returned)
Protocol = create_model(
    "Protocol",
    __base__=Answer,
    request=Request,
    answers=Answers,
    overview=Overview,
    status=Status,
    recording=Recording,
)
print(json.dumps(Protocol.model_json_schema(mode="serialization", schema_generator=UntitledFields)))
