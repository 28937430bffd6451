import { Inter, Open_Sans, Playfair_Display as Display } from 'next/font/google';

const inter = Inter({ subsets: ['latin'], variable: '--inter' });
const display = Display({
  // For headings (and nothing else).
  weight: ['700', '400'],
  style: ['italic', 'normal'],
  subsets: ['latin'],
  display: 'block',
});
const sans = Open_Sans({ subsets: ['latin'], axes: ['wdth'] });

export default function Layout({ children }) {
  return <html className={`${inter.variable} ${display.className} ${sans.className}`}><body>{children}</body></html>;
}
