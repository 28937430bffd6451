<?php

// As a server's cron does it: from one machine. The site runs what is due in that request, Action Scheduler's queue too.
if (getenv('TILLPROOF_REPLICA')) {
    exit;
}
exit(file_get_contents(getenv('SITE_URL') . '/wp-cron.php') === false ? 1 : 0);
