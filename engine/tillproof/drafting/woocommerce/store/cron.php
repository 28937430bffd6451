<?php

// As a server's cron does it. The site runs what is due in that request, Action Scheduler's queue included.
exit(file_get_contents(getenv('SITE_URL') . '/wp-cron.php') === false ? 1 : 0);
