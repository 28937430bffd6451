export default function Done() {
  return <p>Thank you</p>;
}
