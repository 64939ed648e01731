"""Reading and writing packets: folders, zips, strict JSON and Parquet."""
