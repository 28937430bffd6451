"""What `init` writes for a site that has WooCommerce. No registry serves WooCommerce, so its files here are empty."""

import shlex

import pytest

from support import tillproof
from tillproof.targets import load

STRIPE, PAYPAL = "woocommerce-gateway-stripe", "woocommerce-paypal-payments"


def site(home, *gateways):
    for plugin in ("woocommerce", *gateways):
        (home / "wp-content" / "plugins" / plugin).mkdir(parents=True)
        (home / "wp-content" / "plugins" / plugin / f"{plugin}.php").touch()
    (home / "wp-load.php").touch()


@pytest.mark.parametrize("home", [".", "public html"])
def test_each_gateway_gets_a_whole_target(home, tmp_path):
    site(tmp_path / home, STRIPE, PAYPAL)
    (tmp_path / home / "wp-config.php").write_text("the site's own")
    assert tillproof("init", tmp_path).code == 0
    for name, provider in (("tillproof.toml", "stripe"), ("tillproof-paypal.toml", "paypal")):
        spec = load.load(str(tmp_path / name)).spec
        assert (spec.provider, spec.services.database, spec.shop.docroot) == (provider, "mariadb", home)
        scripts = [shlex.split(command)[1] for command in (*spec.shop.setup, *spec.shop.jobs)]
        assert all((tmp_path / script).is_file() for script in (*scripts, f"tillproof-store/{provider}.php"))
        assert tmp_path / shlex.split(spec.shop.build[0])[-1] == tmp_path / home / "wp-config.php"
    assert (tmp_path / home / "wp-config.php").read_text() == "the site's own"


@pytest.mark.parametrize(("gateways", "said"), [((), f"neither {STRIPE} nor"), ((STRIPE,), "not WordPress itself")])
def test_what_a_site_lacks_is_named(gateways, said, tmp_path):
    site(tmp_path, *gateways)
    if gateways:
        (tmp_path / "wp-load.php").unlink()
    ran = tillproof("init", tmp_path)
    assert (ran.code, said in " ".join(ran.stderr.split())) == (2, True)
    assert not (tmp_path / "tillproof.toml").exists()
