"""Datasets: importing annotations, splitting by patient, and writing annotations back."""
