"""Everything that needs R: the parity suite, the differential run and the benchmark."""
