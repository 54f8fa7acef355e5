"""What regimen is compared with."""
