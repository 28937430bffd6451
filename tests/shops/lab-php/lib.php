<?php

const ORDERS = 'https://api-m.paypal.com/v2/checkout/orders';

function db()
{
    static $db;
    return $db ??= new PDO('pgsql:host=127.0.0.1;dbname=shop', 'shop', options: [PDO::ATTR_PERSISTENT => true]);
}

function query($sql, ...$values)
{
    $statement = db()->prepare($sql);
    $statement->execute($values);
    return $statement->columnCount() ? $statement->fetchColumn() : null;
}

function paypal($path, $body, $requestId, $timeout = 0)
{
    $curl = curl_init(ORDERS . $path);
    curl_setopt($curl, CURLOPT_HTTPHEADER, ['Content-Type: application/json', "PayPal-Request-Id: $requestId"]);
    curl_setopt($curl, CURLOPT_USERPWD, getenv('PAYPAL_LOGIN'));
    curl_setopt_array($curl, [CURLOPT_POSTFIELDS => $body, CURLOPT_RETURNTRANSFER => true]);
    curl_setopt($curl, CURLOPT_TIMEOUT, $timeout);
    return json_decode(curl_exec($curl) ?: throw new Exception(curl_error($curl), curl_errno($curl)), true);
}

function settle($payment)
{
    $order = paypal("/$payment/capture", '{}', $payment);
    if (($order['status'] ?? '') !== 'COMPLETED') {
        return isset($order['details']) ? 402 : 503;
    }
    query("WITH paid AS (UPDATE orders SET status = 'paid' WHERE payment = ? AND status = 'open' RETURNING id)
           INSERT INTO grants SELECT id FROM paid", $payment);
    return 200;
}
