<?php

declare(strict_types=1);

namespace PaymentTests;

/** As much of PayPal's Orders API as a purchase needs. */
final class PayPal
{
    public array $hosts = ['api-m.paypal.com', 'api-m.sandbox.paypal.com', 'api.paypal.com', 'api.sandbox.paypal.com'];
    public array $settings = ['paypal.client_id' => 'id', 'paypal.client_secret' => 'x', 'paypal.webhook_id' => 'hook'];
    /** How the next capture goes: `decline`, `pending` or `declined_capture`. */
    public string $outcome = '';
    public array $events = [];
    private array $payments = [];

    public function answer(string $method, string $target, array $headers, string $body): array
    {
        [$path, $key] = [explode('?', $target)[0], $headers['paypal-request-id'] ?? null];
        [$id, $action] = array_slice(explode('/', $path), 4) + ['', ''];
        $payment = $this->find($id);
        return match (true) {
            $path === '/v1/oauth2/token' => [200, ['access_token' => 'token', 'expires_in' => 32400]],
            str_ends_with($path, '/verify-webhook-signature') => [200, ['verification_status' => 'SUCCESS']],
            $path === '/v2/checkout/orders' => [201, $this->create(json_decode($body), $key)->order],
            !$payment => [404, ['name' => 'RESOURCE_NOT_FOUND', 'details' => [['issue' => 'INVALID_RESOURCE_ID']]]],
            $action === 'capture' => $this->capture($payment, $key),
            $method === 'PATCH' => [204, null],
            default => [200, $id === $payment->order->id ? $payment->order : $payment->capture],
        };
    }

    private function create(object $asked, ?string $key): object
    {
        $id = 'ORDER' . (count($this->payments) + 1);
        $url = "https://www.paypal.com/checkoutnow?token=$id";
        $order = ['id' => $id, 'intent' => $asked->intent, 'purchase_units' => $asked->purchase_units];
        $links = [['rel' => 'approve', 'href' => $url], ['rel' => 'payer-action', 'href' => $url]];
        $context = $asked->application_context ?? $asked->payment_source->paypal->experience_context ?? null;
        return $this->payments[$key ?? $id] ??= (object) [
            'order' => (object) ($order + ['status' => 'CREATED', 'links' => $links]),
            'back' => $context->return_url ?? null,
            'charged' => 0,
        ];
    }

    private function capture(object $payment, ?string $key): array
    {
        $order = $payment->order;
        $refuse = fn (string $issue) => [422, ['name' => 'UNPROCESSABLE_ENTITY', 'details' => [['issue' => $issue]]]];
        if ($order->status === 'COMPLETED') {
            return $key && $key === $payment->key ? [200, $order] : $refuse('ORDER_ALREADY_CAPTURED');
        }
        [$outcome, $this->outcome] = [$this->outcome, ''];
        if ($order->status !== 'APPROVED' || $outcome === 'decline') {
            return $refuse($outcome ? 'INSTRUMENT_DECLINED' : 'ORDER_NOT_APPROVED');
        }
        $unit = $order->purchase_units[0];
        $capture = array_intersect_key((array) $unit, array_flip(['amount', 'custom_id', 'invoice_id']));
        $related = ['related_ids' => ['order_id' => $order->id]];
        $payment->capture = (object) ($capture + ['id' => "CAPTURE-$order->id", 'supplementary_data' => $related]);
        [$payment->key, $order->status, $unit->payments] = [$key, 'COMPLETED', ['captures' => [$payment->capture]]];
        $this->become($payment, ['' => 'COMPLETED', 'pending' => 'PENDING'][$outcome] ?? 'DECLINED');
        return [201, $order];
    }

    private function become(object $payment, string $status): void
    {
        $payment->capture->status = $status;
        $payment->charged = $status === 'COMPLETED' ? (float) $payment->capture->amount->value : 0;
        foreach ($status === 'DECLINED' ? ['DENIED', $status] : [$status] as $name) {
            $this->emit("PAYMENT.CAPTURE.$name", $payment->capture);
        }
    }

    private function emit(string $type, object $resource): void
    {
        $event = ['id' => 'WH-' . (count($this->events) + 1), 'event_type' => $type, 'resource' => $resource];
        $this->events[] = (object) ['type' => $type, 'body' => json_encode($event)];
    }

    public function approve(): void
    {
        $order = end($this->payments)->order;
        if (!isset($order->payer)) {
            $order->status = 'APPROVED';
            $order->payer = ['payer_id' => 'PAYER1', 'email_address' => 'buyer@example.com'];
            $this->emit('CHECKOUT.ORDER.APPROVED', $order);
        }
    }

    /** Ends each pending capture. */
    public function resolve(bool $completes): void
    {
        foreach ($this->payments as $payment) {
            if (($payment->capture->status ?? '') === 'PENDING') {
                $this->become($payment, $completes ? 'COMPLETED' : 'DECLINED');
            }
        }
    }

    public function find(string $id): ?object
    {
        $isNamed = fn (object $payment) => $id === $payment->order->id || $id === ($payment->capture->id ?? null);
        return current(array_filter($this->payments, $isNamed)) ?: null;
    }

    public function charges(): array
    {
        return array_filter($this->payments, fn (object $payment) => $payment->charged);
    }

    public function values(): array
    {
        return ['payment.id' => end($this->payments)->order->id, 'payment.payer_id' => 'PAYER1'];
    }

    public function returnUrl(): ?string
    {
        [$back, $id] = [end($this->payments)->back, end($this->payments)->order->id];
        return $back ? $back . (str_contains($back, '?') ? '&' : '?') . "token=$id&PayerID=PAYER1" : null;
    }

    public function sign(): array
    {
        $names = ['Transmission-Id', 'Transmission-Time', 'Transmission-Sig', 'Cert-Url', 'Auth-Algo'];
        return array_fill_keys(array_map(fn (string $name) => "PayPal-$name", $names), 'stub');
    }
}
