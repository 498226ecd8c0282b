"""From a sweep file to stored fits, on one machine or a cluster."""
