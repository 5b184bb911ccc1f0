"""Amazon MSK's IAM authentication: OAUTHBEARER, with a signed request as the token. Needs the `msk` extra."""

import os
import re
import time
from collections.abc import Mapping
from typing import Any

from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from botocore.exceptions import BotoCoreError, ClientError
from confluent_kafka import KafkaError, KafkaException

from schemary.kafka.settings import MSK_REGION

_REGION_IN_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")

_REUSE_SECONDS = 60
"""Signing may call AWS for credentials. A token lasts longer than this, but temporary credentials may not."""


class MskSigner:
    """Signs with the credentials that AWS's own tools would find."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        in_host = _REGION_IN_HOST.search(config["bootstrap.servers"])
        self._region = (
            config.get(MSK_REGION)
            or (in_host and in_host[1])
            or os.getenv("AWS_REGION")
            or os.getenv("AWS_DEFAULT_REGION")
        )
        self._signed_at = -float("inf")
        self._token = "", 0.0

    def for_librdkafka(self, config: Mapping[str, Any]) -> dict[str, Any]:
        # Signing now gives the cause of a failure. From the callback, it would show only as a timeout.
        self._sign()
        others = {name: value for name, value in config.items() if name not in (MSK_REGION, "sasl.mechanisms")}
        return {**others, "sasl.mechanism": "OAUTHBEARER", "oauth_cb": lambda _: self._sign()}

    def _sign(self) -> tuple[str, float]:
        if not self._region:
            raise _refusal(f"MSK IAM needs the cluster's region, in {MSK_REGION} or AWS_REGION")
        if time.monotonic() - self._signed_at > _REUSE_SECONDS:
            try:
                token, expiry_milliseconds = MSKAuthTokenProvider.generate_auth_token(self._region)
            except (AttributeError, ValueError):
                # The signer uses None as if it were credentials.
                raise _refusal("MSK IAM found no AWS credentials") from None
            except (BotoCoreError, ClientError) as error:
                raise _refusal(f"MSK IAM cannot get AWS credentials: {error}") from None
            self._token, self._signed_at = (token, expiry_milliseconds / 1000), time.monotonic()
        return self._token


def _refusal(reason: str) -> KafkaException:
    return KafkaException(KafkaError(KafkaError._AUTHENTICATION, reason))
