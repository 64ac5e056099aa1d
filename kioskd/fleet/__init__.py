"""The administrator's side: roster, provisioning and sync."""
