"""What a process is: Lévy laws, coefficient curves, state space families, their sampled form."""
