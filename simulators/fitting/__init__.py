"""Tests of polynomial against exponential decay, on tables of variances."""
