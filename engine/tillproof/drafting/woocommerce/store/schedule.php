<?php

// Each run starts from this database, so whatever is due in it is done again in every run. Chores that touch no order
// are put off, and not removed, since they would only be scheduled again.
$chores = '/^(wp_|recovery_mode_|delete_expired_|jetpack_|wc_admin_|fetch_patterns|generate_category_lookup'
    . '|action_scheduler\/|action_scheduler_run_recurring|wc_stripe_database_cache'
    . '|woocommerce_(cleanup_(logs|personal|rate|sessions)|geoip|marketplace|refresh_order|scheduled_sales|tracker))/';
$later = strtotime('2099-01-01');

// A store in use has had both of these done by its first visits to wp-admin.
ActionScheduler_DataController::mark_migration_complete();
do_action('action_scheduler_ensure_recurring_actions');

ActionScheduler::runner()->run();
foreach (as_get_scheduled_actions(['status' => 'pending', 'per_page' => -1]) as $id => $action) {
    if (preg_match($chores, $action->get_hook())) {
        $dates = array_fill_keys(['scheduled_date_gmt', 'scheduled_date_local'], gmdate('Y-m-d H:i:s', $later));
        $wpdb->update($wpdb->actionscheduler_actions, $dates, ['action_id' => $id]);
    }
}

$events = [];
foreach (_get_cron_array() as $time => $hooks) {
    foreach ($hooks as $hook => $event) {
        $events[preg_match($chores, $hook) ? $later : $time][$hook] = $event;
    }
}
ksort($events);
_set_cron_array($events);
