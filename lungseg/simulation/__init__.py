"""A synthetic chest, and disease painted into real scans."""
