"""Model in, paths out."""

from lstat.simulation.simulator import TOLERANCE, Simulator, simulate

__all__ = ["TOLERANCE", "Simulator", "simulate"]
