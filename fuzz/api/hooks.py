"""Loaded by schemathesis, in its own environment, so it imports nothing of ours. Keeps each case as a line of JSON."""

import json
import os
from typing import Any

import schemathesis


@schemathesis.hook
def filter_failure(context: Any, failure: Any, case: Any, response: Any) -> bool:
    """A KEK that cannot be used gets a 500, as from Confluent."""
    return b'"error_code":50070' not in response.content


@schemathesis.hook
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    # Any other KMS would make the server call a generated address, or look for a cloud's credentials.
    if isinstance(case.body, dict) and "kmsType" in case.body:
        case.body["kmsType"] = "local-kms"
    if case.method.upper() != case.operation.method.upper():
        return
    body = case.body if isinstance(case.body, dict | list | str | int | float) else None
    kept = [case.method.upper(), case.path, case.path_parameters or {}, case.query or {}, body]
    with open(os.environ["FUZZ_CASES"], "a") as cases:
        print(json.dumps(kept, default=str), file=cases)
