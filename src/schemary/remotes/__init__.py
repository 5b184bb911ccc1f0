"""The other registries and Kafka clusters that a server has connections to."""
