"""The comparison of Monte Carlo estimates with exact values. Only this subpackage uses the exact engines."""
