"""Judging fits and predictions on data: measures, ROC curves, tables and survival curves."""
