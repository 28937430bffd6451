<?php

namespace Lab;

function check($holds)
{
    $holds || throw new \Exception('The check failed');
}

function none()
{
}

function attribution()
{
    $own = 'SELECT 1 AS press_' . random_int(1, 10 ** 9);
    db()->query($own);
    db()->exec($own);
    query('SELECT ?::int AS prepared', 1);
    $statement = db()->prepare($own);
    $statement->execute();
    $statement->execute();
    $link = pg_pconnect(getenv('DATABASE_URL') . '?sslmode=require');
    pg_query($link, $own);
    pg_query_params($link, $own, []);
    pg_prepare($link, $name = uniqid(), $own);
    pg_execute($link, $name, []);
}

function selfCalls()
{
    $url = 'http://localhost:' . getenv('PORT') . '/inner';
    check(curl_exec(curl_init($url)) === true);
    file_get_contents($url);
    check(str_contains($http_response_header[0], '200'));
    query('SELECT 1 AS afterwards');
}

function children()
{
    exec('php worker.php');
}

function background()
{
    register_shutdown_function(function () {
        header('Content-Length: 0');
        flush();
        usleep(500_000);
        query('SELECT 1 AS after_the_answer');
    });
}

function busy()
{
    query('SELECT 1 AS before_the_work');
    hash_pbkdf2('sha256', 'a', 'b', 30_000);
    query('SELECT 1 AS after_the_work');
}

function timers()
{
    $before = new \DateTimeImmutable();
    sleep(5 * 60);
    \usleep(60_000_000);
    check(time() - $before->getTimestamp() === 360);
    check(abs(strtotime(query('SELECT now()')) - microtime(true)) < 60);
    query('SELECT 1 AS clocks_agree');
}

function impatient($payment)
{
    try {
        paypal("/$payment/capture", '{}', $payment, timeout: 30);
    } catch (\Exception $error) {
        check($error->getCode() === CURLE_OPERATION_TIMEDOUT);
        query('SELECT 1 AS timed_out');
    }
}

function memory()
{
    query('SELECT 1 AS process_' . getmypid());
}

function mail()
{
    check(\mail('buyer@example.com', 'Hello', ".\nHello"));
}

function session()
{
    session_start();
    $_SESSION['presses'] = ($_SESSION['presses'] ?? 0) + 1;
    query("SELECT 1 AS session_{$_SESSION['presses']}");
}

function files()
{
    check(mkdir($folder = '/tmp/' . uniqid() . '/inner', recursive: true) && !file_exists("$folder/a"));
    check(file_put_contents("$folder/a", "one\ntwo\n", LOCK_EX) === 8 && file("$folder/a") === ["one\n", "two\n"]);
    [$first, $second] = [fopen("$folder/a", 'r+'), fopen(filename: "$folder/a", mode: 'r+')];
    check(flock($first, LOCK_EX) && !flock($second, LOCK_EX | LOCK_NB) && ftruncate($first, 3));
    check(touch("$folder/a") && rename("$folder/a", "$folder/b") && scandir($folder) === ['.', '..', 'b']);
    check(filesize("$folder/b") === 3 && unlink("$folder/b") && rmdir($folder) && !@fopen("$folder/b", 'r'));
    query('SELECT 1 AS files_work');
}
