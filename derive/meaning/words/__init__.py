"""What the prose beside a formula says."""
