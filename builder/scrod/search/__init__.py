"""Finding systematic errors without the full grid."""
