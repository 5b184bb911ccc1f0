"""What CI systems read: annotations, job summaries, SARIF, JUnit, and the workflow that `init` offers."""
