"""What `sda` and `stshbm` both add to their papers: noise, illumination, blobs and updating."""
