"""Buf's `validate.proto`, from the library that carries it out."""

from base64 import b64encode

from protovalidate import ViolationPb

PATH = "buf/validate/validate.proto"
DESCRIPTOR = b64encode(ViolationPb.desc().file.proto.to_binary()).decode()


def with_constraints(declarations):
    return f'syntax = "proto3"; import "{PATH}"; import "confluent/meta.proto"; {declarations}'


def reference(api):
    api.register("buf-validate", DESCRIPTOR, schemaType="PROTOBUF")
    return [{"name": PATH, "subject": "buf-validate", "version": 1}]
