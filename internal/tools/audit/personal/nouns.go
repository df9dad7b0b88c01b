package personal

import "github.com/dozen/dozen/internal/tools/lib/lexicon"

// What collections are called, by what they hold. The words are folded, and a plural in -s needs no entry.
const (
	people lexicon.List = " user person people customer client member employee staff worker personnel patient " +
		"student pupil teacher contact subscriber applicant candidate citizen resident taxpayer filer voter driver " +
		"passenger traveler traveller guest visitor donor beneficiary borrower policyholder insured claimant " +
		"enrollee dependent tenant lead profile author volunteer attendee participant player doctor physician nurse " +
		"alumni retiree veteran payroll kyc identity individual contractor recipient owner parent child children " +
		"hire emp usr cust rider courier shopper buyer renter diner caller respondent speaker athlete learner " +
		"trainee intern graduate freelancer pensioner inmate spouse guardian caregiver cardholder accountholder " +
		"signup registrant follower friend fan patron prospect agent officer crew roster cliente usuario utente " +
		"utenti clienti utilisateur abonne salarie empleado alumno aluno socio paciente pessoa persona kunde kunden " +
		"mitarbeiter benutzer mitglieder patienten personen klanten gebruiker leden kunder klienci pracownicy " +
		"instructor professor lecturer faculty coach trainer actor singer senator legislator salesperson technician " +
		"funcionario estudiante profesor trabajador vendedor medico dipendenti employe etudiant personal manager " +
		"supervisor admin administrator cashier clerk receptionist waiter chef pilot librarian pharmacist dentist " +
		"surgeon clinician therapist practitioner veterinarian vet mechanic engineer developer recruiter consultant " +
		"advisor adviser mentor tutor researcher scientist artist musician writer director politician deputy " +
		"congressman representative councillor mayor president governor minister mp delegate judge lawyer attorney " +
		"referee umpire laureate influencer reader reviewer landlord salesman salespeople salesrep alumnus kid men " +
		"women victim suspect prisoner surname firstname lastname propietario conductor docente pasajero huesped " +
		"jugador diputado autor miembro estudante professore motorista passageiro hospede jogador deputado membro " +
		"colaborador eleve enseignant medecin joueur auteur membre adherent personne depute studenti pazienti medici " +
		"persone giocatori docenti impiegati angajati pacienti utilizatori schuler studenten lehrer spieler arzte " +
		"angestellte nutzer autoren medewerker werknemer gebruikers klant spelers ansatte medlemmer medarbejdere " +
		"brukere anstallda medlemmar anvandare elever asiakkaat uzytkownicy pacjenci uczniowie osoby zakaznici " +
		"zamestnanci korisnici zaposleni musteri musteriler calisanlar personel ogrenci ogrenciler kullanicilar " +
		"hasta hastalar pelanggan karyawan pegawai mahasiswa siswa dosen guru pasien dokter pengguna anggota " +
		"khachhang nhanvien sinhvien hocsinh benhnhan nguoidung giangvien клиенты сотрудники пользователи студенты " +
		"пациенты покупатели klienty sotrudniki 用户 客户 员工 学生 会员 患者 顧客 社員 会員 고객 회원 직원 학생 "

	// things have identifiers that look like people's.
	things lexicon.List = " order invoice receipt tracking shipment parcel package consignment waybill awb container " +
		"pallet sku part product item article catalog catalogue inventory stock asset serial imei iccid imsi sim " +
		"device equipment ean upc gtin barcode isbn issn book lot batch ticket transaction txn booking reservation " +
		"confirmation version release build firmware oid coupon voucher promo giftcard gift loyaltycard routing aba " +
		"duns siren siret cusip isin vin model component material listing sensor meter timestamp epoch sequence seq " +
		"job case match quote po patent commit flight title survey software drug ndc rate spare shelf bin carton " +
		"manifest workorder rma payout ledger tariff chassis machine meeting purchase vehicle car " +
		"animal horse dog pet " +
		"course recipe ingredient dish drink food medication medicine video playlist genre skill producto " +
		"produto produit produkt produkte prodotto prodotti produse produk produkty producten artikel articulo urun " +
		"urunler товары продукты 商品 pedido commande bestellung bestellungen ordini orden zamowienia заказы 订单 " +
		"fatura facture rechnung rechnungen fatture venta venda libro libri livro livre buch " +
		"bucher buku книги curso vehiculo veiculo vehicule fahrzeuge medicamento "

	// places and bodies have names and addresses that are nobody's own.
	places lexicon.List = " city town village municipality county country region province district place location " +
		"station airport street road river lake mountain park landmark venue store shop branch office warehouse " +
		"facility site depot hotel restaurant school university hospital clinic company firm business organization " +
		"organisation org brand team club publisher manufacturer supplier vendor color colour font theme product tag " +
		"category neighborhood neighbourhood museum library stadium building campus plant cultivar breed ship vessel " +
		"song album movie film busroute busline destination suburb borough township parish commune prefecture " +
		"locality territory island beach trail harbor harbour port stop theater theatre cinema gallery church " +
		"dealership pharmacy outlet franchise agency charity employer retailer carrier winery brewery band paint " +
		"hurricane storm typeface ciudad cidade ville stadt stadte comuni empresa firmen market establishment " +
		"sucursal sucursale tienda loja filiale department committee ministry institution institute college bank " +
		"airline party merchant distributor sponsor insurer laboratory zone constituency hub factory centre center " +
		"area cafe gym farm proveedor fornecedor fournisseur lieferant lieferanten fornitori furnizori dostawcy " +
		"leverancier поставщики entreprise societe unternehmen aziende firmy компании perusahaan entidad magasin " +
		"negozi filial filialen agencia agence almacen escuela escola ecole schulen sekolah restaurante hospitais " +
		"departamento municipio comuna provincia bairro barrio pais citta miasta города kota equipo equipe "

	machines lexicon.List = " server host node router switch gateway resolver nameserver dns proxy relay mirror " +
		"instance vm subnet network cidr route edge cdn loadbalancer firewall interface upstream backend "

	health lexicon.List = " patient medical health clinic clinical hospital ward admission discharge encounter " +
		"diagnosis icd lab prescription medication allergy immunization immunisation vaccination vaccine vitals " +
		"bloodtype radiology copay deductible "
)
