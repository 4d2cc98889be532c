"""Validates an OpenAPI description, and exchanges with its server against it."""

import json
import sys
from typing import Any

from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import OpenAPIV31SpecValidator

JSON = "application/json"


def main() -> None:
    given = json.load(sys.stdin)
    description = given["description"]
    OpenAPIV31SpecValidator(description).validate()

    def check(value: object, content: dict[str, Any]) -> None:
        schema = {**content[JSON]["schema"], "components": description["components"]}
        OAS31Validator(schema).validate(value)

    for exchange in given["exchanges"]:
        operation = exchange["operation"]
        if exchange["request"] is not None:
            check(exchange["request"], operation["requestBody"]["content"])
        responses = operation["responses"]
        content = responses.get(str(exchange["status"]), responses["default"])[
            "content"
        ]
        assert exchange["media_type"] in content, operation["operationId"]
        if exchange["media_type"] == JSON:
            check(json.loads(exchange["body"]), content)
    print(len(given["exchanges"]), "exchanges conform")


if __name__ == "__main__":
    main()
