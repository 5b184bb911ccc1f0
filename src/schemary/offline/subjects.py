"""The subject that a schema file has when nothing names one."""

from pathlib import Path


def subject_for(file: Path) -> str:
    """`orders-value.avsc` is `orders-value`. A Protobuf file keeps its extension, as serializers name imports."""
    keeps_extension = file.suffix.lower() == ".proto" and not is_named_for_topic(file)
    return (file if keeps_extension else file.with_suffix("")).as_posix()


def is_named_for_topic(file: Path) -> bool:
    return file.stem.endswith(("-key", "-value"))
