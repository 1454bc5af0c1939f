"""What every method ends in: a proposal, its chunks, decisions and the case folder."""
