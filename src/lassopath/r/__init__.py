"""Working beside R."""
