<?php

// phpcs:disable PSR1.Files.SideEffects -- a whole shop in one file

// It looks at the order, captures, and then fulfils, so a second press that comes during the capture fulfils again.
$db = new PDO('sqlite:' . getenv('DB_PATH'));
$db->exec('PRAGMA journal_mode = ' . (getenv('JOURNAL') ?: 'delete'));

function query($sql, ...$values)
{
    $statement = $GLOBALS['db']->prepare($sql);
    $statement->execute($values);
    return $statement->columnCount() ? $statement->fetchColumn() : $statement->rowCount();
}

function paypal($path, $body, $requestId)
{
    $curl = curl_init("https://api-m.paypal.com/v2/checkout/orders$path");
    curl_setopt($curl, CURLOPT_HTTPHEADER, ['Content-Type: application/json', "PayPal-Request-Id: $requestId"]);
    curl_setopt($curl, CURLOPT_USERPWD, getenv('PAYPAL_LOGIN'));
    curl_setopt_array($curl, [CURLOPT_POSTFIELDS => $body, CURLOPT_RETURNTRANSFER => true]);
    return json_decode(curl_exec($curl), true);
}

function pay($payment)
{
    if (query('SELECT status FROM orders WHERE payment = ?', $payment) === 'paid') {
        return 200;
    }
    $order = paypal("/$payment/capture", '{}', $payment);
    if (($order['status'] ?? '') !== 'COMPLETED') {
        return isset($order['details']) ? 402 : 503;
    }
    query('BEGIN IMMEDIATE');
    if (query("UPDATE orders SET status = 'paid' WHERE payment = ?", $payment)) {
        query('INSERT INTO grants SELECT id FROM orders WHERE payment = ?', $payment);
        query('UPDATE books SET stock = stock - 1');
    }
    query('COMMIT');
    return 200;
}

if ($_SERVER['REQUEST_URI'] === '/begin') {
    $unit = ['amount' => ['currency_code' => 'EUR', 'value' => '10.00']];
    $order = paypal('', json_encode(['intent' => 'CAPTURE', 'purchase_units' => [$unit]]), uniqid());
    query('INSERT INTO orders (payment) VALUES (?)', $order['id']);
} else {
    http_response_code(pay($_POST['payment']));
}
