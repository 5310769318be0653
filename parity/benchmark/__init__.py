"""Times lassopath beside R glmnet and other packages: ``parity/run benchmark --help``."""
