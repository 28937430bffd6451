<?php

// A correct shop. Tests pick an experiment, which each press of "pay" runs first.
require 'lib.php';
require 'experiments.php';

$body = json_decode(file_get_contents('php://input'), true);
switch ($_SERVER['REQUEST_URI']) {
    case '/begin':
        $unit = ['amount' => ['currency_code' => 'EUR', 'value' => '10.00']];
        $order = paypal('', json_encode(['intent' => 'CAPTURE', 'purchase_units' => [$unit]]), uniqid());
        query('INSERT INTO orders (payment) VALUES (?)', $order['id']);
        getenv('EXPERIMENT') === 'session' && session_start();
        break;
    case '/pay':
        Lab\check(!isset($_SERVER['HTTP_X_TILLPROOF_TAG']) && !isset(getallheaders()['x-tillproof-tag']));
        ('Lab\\' . (getenv('EXPERIMENT') ?: 'none'))($body['payment']);
        http_response_code(settle($body['payment']));
        break;
    case '/hook':
        $payment = $body['resource']['supplementary_data']['related_ids']['order_id'] ?? $body['resource']['id'];
        http_response_code(settle($payment) === 503 ? 503 : 200);
        break;
    case '/inner':
        query('SELECT 1 AS inner_call');
}
