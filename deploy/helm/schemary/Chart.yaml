apiVersion: v2
name: schemary
description: A schema registry for Avro, Protobuf and JSON Schema, and its Kafka gateway
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.25.0-0"
