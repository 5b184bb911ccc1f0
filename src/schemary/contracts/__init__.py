"""What a data contract's tags and rules mean. No I/O."""
