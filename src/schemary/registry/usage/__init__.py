"""What Kafka topics hold, who writes it and who reads it."""
