"""Tables, plots and progress bars, made from plain arrays and names."""
