"""A whole target for a WordPress site that has WooCommerce, since every such site is bought from in the same way."""
