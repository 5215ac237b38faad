"""Computing on sheets with SQL, and sending charts, results and texts back as files."""
