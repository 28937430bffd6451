<?php

declare(strict_types=1);

namespace PaymentTests;

/** As much of Stripe's API as a purchase needs, where the buyer confirms a PaymentIntent or pays a Checkout Session. */
final class Stripe
{
    private const SECRET = 'whsec_stub';
    private const UNPAID = 'requires_payment_method';

    public array $hosts = ['api.stripe.com'];
    public array $settings = [
        'stripe.secret_key' => 'sk_test_stub',
        'stripe.publishable_key' => 'pk_test_stub',
        'stripe.webhook_secret' => self::SECRET,
    ];
    /** How the next payment goes: `decline`, `pending` or `declined_capture`. */
    public string $outcome = '';
    public array $events = [];
    private array $payments = [];

    public function answer(string $method, string $target, array $headers, string $body): array
    {
        [$path, $query] = explode('?', "$target?");
        [$kind, $id, $action] = array_slice(explode('/', str_replace('/checkout', '', $path)), 2) + ['', '', ''];
        if ($kind === 'customers') {
            return [200, ['id' => 'cus_1', 'object' => $method === 'GET' && !$id ? 'list' : 'customer', 'data' => []]];
        }
        parse_str($body, $form);
        $key = $headers['idempotency-key'] ?? null;
        $payment = $method === 'POST' && !$id ? $this->create($kind, $form, $key) : $this->find($id);
        if (!$payment || ($action && $payment->intent['status'] !== self::UNPAID)) {
            return [$payment ? 400 : 404, ['error' => ['type' => 'invalid_request_error']]];
        }
        if ($action === 'expire' || $action === 'cancel') {
            $payment->intent['status'] = 'canceled';
            $payment->session = $payment->session ? ['status' => 'expired'] + $payment->session : [];
        }
        $expanded = str_contains($query, 'payment_intent') ? ['payment_intent' => $payment->intent] : [];
        return [200, $kind === 'sessions' ? $expanded + $payment->session : $payment->intent];
    }

    private function create(string $kind, array $form, ?string $key): object
    {
        [$number, $items] = [count($this->payments) + 1, $form['line_items'] ?? []];
        $prices = array_map(fn (array $item) => $item['quantity'] * $item['price_data']['unit_amount'], $items);
        $amount = (int) ($form['amount'] ?? array_sum($prices));
        $currency = strtolower($form['currency'] ?? $items[0]['price_data']['currency']);
        $intent = [
            'id' => "pi_$number", 'object' => 'payment_intent', 'client_secret' => "pi_{$number}_secret",
            'status' => self::UNPAID, 'amount' => $amount, 'currency' => $currency,
            'metadata' => (object) (($items ? $form['payment_intent_data'] ?? [] : $form)['metadata'] ?? []),
        ];
        $session = $kind !== 'sessions' ? [] : [
            'id' => "cs_$number", 'object' => 'checkout.session', 'status' => 'open', 'payment_status' => 'unpaid',
            'url' => "https://checkout.stripe.com/c/pay/cs_$number", 'payment_intent' => $intent['id'],
            'amount_total' => $amount, 'currency' => $currency, 'metadata' => (object) ($form['metadata'] ?? []),
        ] + array_intersect_key($form, array_flip(['client_reference_id', 'success_url']));
        return $this->payments[$key ?? "pi_$number"] ??= (object) (compact('intent', 'session') + ['charged' => 0]);
    }

    /** $news is the session's event. */
    private function become(object $payment, string $status, string $news = ''): void
    {
        $payment->charged = $status === 'succeeded' ? $payment->intent['amount'] : 0;
        $payment->intent = ['status' => $status, 'amount_received' => $payment->charged] + $payment->intent;
        $this->emit('payment_intent.' . ($status === self::UNPAID ? 'payment_failed' : $status), $payment->intent);
        if ($payment->session && $news) {
            $payment->session['status'] = 'complete';
            $payment->session['payment_status'] = $payment->charged ? 'paid' : 'unpaid';
            $this->emit("checkout.session.$news", $payment->session);
        }
    }

    private function emit(string $type, array $object): void
    {
        $event = ['id' => 'evt_' . (count($this->events) + 1), 'object' => 'event', 'type' => $type];
        $this->events[] = (object) ['type' => $type, 'body' => json_encode($event + ['data' => compact('object')])];
    }

    public function approve(): void
    {
        [$payment, $outcome, $this->outcome] = [end($this->payments), $this->outcome, ''];
        if ($payment->intent['status'] === self::UNPAID) {
            $status = ['' => 'succeeded', 'decline' => self::UNPAID][$outcome] ?? 'processing';
            $this->become($payment, $status, $outcome === 'decline' ? '' : 'completed');
        }
        if ($outcome === 'declined_capture') {
            $this->resolve(false);
        }
    }

    /** Ends each pending payment. */
    public function resolve(bool $completes): void
    {
        [$status, $news] = $completes ? ['succeeded', 'succeeded'] : [self::UNPAID, 'failed'];
        foreach ($this->payments as $payment) {
            if ($payment->intent['status'] === 'processing') {
                $this->become($payment, $status, "async_payment_$news");
            }
        }
    }

    public function find(string $id): ?object
    {
        $isNamed = fn (object $payment) => $id === $payment->intent['id'] || $id === ($payment->session['id'] ?? null);
        return current(array_filter($this->payments, $isNamed)) ?: null;
    }

    public function charges(): array
    {
        return array_filter($this->payments, fn (object $payment) => $payment->charged);
    }

    public function values(): array
    {
        [$intent, $session] = [end($this->payments)->intent, end($this->payments)->session];
        return ['payment.id' => ($session ?: $intent)['id'], 'payment.client_secret' => $intent['client_secret']];
    }

    public function returnUrl(): string
    {
        $session = end($this->payments)->session;
        return str_replace('{CHECKOUT_SESSION_ID}', $session['id'] ?? '', $session['success_url'] ?? '');
    }

    public function sign(string $body): array
    {
        $now = time();
        return ['Stripe-Signature' => "t=$now,v1=" . hash_hmac('sha256', "$now.$body", self::SECRET)];
    }
}
