<?php

// As a server's cron does it, from one machine. In that request the site runs what is due, and Action Scheduler.
if (getenv('TILLPROOF_REPLICA')) {
    exit;
}
exit(file_get_contents(getenv('SITE_URL') . '/wp-cron.php') === false ? 1 : 0);
