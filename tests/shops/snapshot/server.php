<?php

// The same purchase, made rightly, through each of PHP's ways to MySQL. `localhost` means the socket file.

$client = getenv('CLIENT');
$link = match ($client) {
    'PDO' => new PDO('mysql:host=localhost;dbname=my_shop', 'root', '', [PDO::ATTR_EMULATE_PREPARES => false]),
    'new mysqli' => new mysqli('localhost', 'root', '', 'my_shop'),
    'mysqli_connect' => mysqli_connect('127.0.0.1', 'root', ''),
};
if ($client === 'mysqli_connect') {
    mysqli_select_db($link, 'my_shop');
}
$run = static function (string $sql, string ...$values) use ($client, $link): int {
    if ($client === 'mysqli_connect') {
        mysqli_query($link, str_replace('?', "'" . implode($values) . "'", $sql));
        return mysqli_affected_rows($link);
    }
    $statement = $link->prepare($sql);
    $statement->execute($values);
    return $client === 'PDO' ? $statement->rowCount() : $statement->affected_rows;
};
$paypal = static function (string $path, array $body, string ...$more): array {
    $headers = ['Authorization: Basic ' . base64_encode(getenv('PAYPAL_LOGIN')), 'Content-Type: application/json'];
    $options = ['method' => 'POST', 'header' => [...$headers, ...$more], 'content' => json_encode((object) $body)];
    $context = stream_context_create(['http' => $options]);
    return json_decode(file_get_contents("https://api-m.paypal.com$path", false, $context), true);
};

$payment = basename($_SERVER['REQUEST_URI']);
if ($payment === 'begin') {
    $units = [['amount' => ['currency_code' => 'EUR', 'value' => '10.00']]];
    $made = $paypal('/v2/checkout/orders', ['intent' => 'CAPTURE', 'purchase_units' => $units]);
    $run('INSERT INTO orders (payment) VALUES (?)', $made['id']);
} else {
    $paypal("/v2/checkout/orders/$payment/capture", [], "PayPal-Request-Id: $payment");
    if ($run("UPDATE orders SET status = 'paid' WHERE payment = ? AND status = 'open'", $payment)) {
        $run('INSERT INTO grants VALUES (?)', $payment);
    }
}
