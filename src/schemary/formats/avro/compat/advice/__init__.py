"""For each kind of fault: a sentence on what breaks and for whom, and the edit to the candidate that would pass."""
