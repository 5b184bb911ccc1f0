"""Carrying out a data contract's rules on records, in the order of Confluent's serializers."""
