"""Keys, certificates and configuration for a site's broker and doors."""
