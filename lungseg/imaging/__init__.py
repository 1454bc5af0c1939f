"""Array operations that know no anatomy."""
