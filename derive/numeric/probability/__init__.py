"""Exact probability: small joint tables, and Gaussian quadrature for named laws."""
