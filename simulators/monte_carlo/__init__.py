"""Monte Carlo estimates of the moments of a cost over Haar-random unitaries or random circuit angles."""
