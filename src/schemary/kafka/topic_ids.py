"""Topic IDs as Kafka's tools print them. Needs no extra to import."""

from base64 import urlsafe_b64encode


def topic_id_text(id: bytes) -> str:
    """Empty for the zero ID, which stands for none."""
    return urlsafe_b64encode(id).decode().rstrip("=") if any(id) else ""
